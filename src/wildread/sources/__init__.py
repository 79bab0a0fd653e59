"""Where images come from: files, folders and the pages of documents."""
