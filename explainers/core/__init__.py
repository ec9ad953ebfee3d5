"""Result records, errors, limits and confidence bounds."""
