"""From pixels to places: georeferencing, water and masks."""
