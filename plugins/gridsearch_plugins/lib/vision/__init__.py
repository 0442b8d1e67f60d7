"""From pixels to points and descriptors."""
