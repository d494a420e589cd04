"""From an array and a space to a centred view: log coordinates at the mean, and one primitive."""
