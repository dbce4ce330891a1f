"""The server's side of every page: access rules, quotas, caches, uploads and background jobs."""
