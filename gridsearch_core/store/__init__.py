"""How is an index kept on disk? Write-once segments under a manifest that is replaced atomically."""
