"""A paper's table: its rows as experiments on one cache, and their scores beside the published ones."""
