load_from:
  - python_module:
      module_name: stockcast_dagster.definitions
      location_name: stockcast
