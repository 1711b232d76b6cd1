"""Answer queries on Ray actors. Only `backend.on_ray` is used from outside."""
