"""The model contract, the registry and one file per family. Models see arrays, not tables."""
