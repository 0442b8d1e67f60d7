"""What runs, and in which order? From a YAML file to checked components, and from pixels through those to rows."""
