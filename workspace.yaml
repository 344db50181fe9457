load_from:
  - python_module:
      module_name: forge_assets.pipeline.definitions
      location_name: forge-assets
