"""The Lessons page: moving through the course, one step, and the exhibits."""
