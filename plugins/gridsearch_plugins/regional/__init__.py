"""Regional features: what each grid cell holds."""
