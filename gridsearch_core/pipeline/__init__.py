"""What runs, and in which order? From a YAML file to components, and from those to records and hits."""
