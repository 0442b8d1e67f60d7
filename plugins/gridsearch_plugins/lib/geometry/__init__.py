"""From matches to transforms, boxes and confidence."""
