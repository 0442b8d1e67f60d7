"""Reading what users bring: pictures, folders, YAML and CSV. Nothing here knows about pipelines or indexes."""
