"""Where jobs are trained: in local processes, on a Dask cluster or on any `Executor`.

Nothing here imports Keras before it has a job, so a wrong address is refused at once.
"""
