"""From a picture or a whole satellite scene to its ships. Nothing here imports torch unless it must."""
