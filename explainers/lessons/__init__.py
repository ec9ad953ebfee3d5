"""The lessons: reading their Markdown, and the small experiments that they show."""
