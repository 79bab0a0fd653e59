"""From a straight crop to its text: model folders, back ends and decoding."""
