"""What all visitors share: access rules, quotas, caches, uploads and background jobs."""
