"""The columns of the training table, and the search for splits in them.

Growth sees only the `interface`. The columns may be in this process, in memory or in mapped files
(`dataset` and `local`), or shared out among Dask workers (`cluster` and `worker`).
"""
