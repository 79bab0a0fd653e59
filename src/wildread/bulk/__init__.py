"""Read files and folders, where one bad file must cost only its own row."""
