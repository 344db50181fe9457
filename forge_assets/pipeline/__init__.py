"""Dagster assets, checks and definitions: thin wrappers round the stages.

`forge_assets.pipeline.definitions:defs`, its asset keys and its job names are public.
"""
