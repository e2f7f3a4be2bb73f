"""A job from its admission to its deletion: attempts, endings, retries, expiry and tidying."""
