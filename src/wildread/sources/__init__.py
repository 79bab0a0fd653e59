"""Where images come from: files and folders."""
