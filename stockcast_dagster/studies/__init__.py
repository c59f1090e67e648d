"""The two published protocols, and their comparison with the default one."""
