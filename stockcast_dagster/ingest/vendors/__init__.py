"""Sources of daily bars over the network. A vendor is one module and one line in the registry."""
