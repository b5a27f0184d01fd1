"""`new-recipe`: from a user's recordings and a language code to a recipe that runs as it is."""
