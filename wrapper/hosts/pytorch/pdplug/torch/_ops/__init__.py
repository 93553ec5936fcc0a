"""ATen's ops in terms of pdplug's. Importing a module registers its mappings."""
