"""The backend for causal language models. `backend.CausalBackend` is the way in."""
