"""One module a family of label files. `recognise.open_set` picks among them."""
