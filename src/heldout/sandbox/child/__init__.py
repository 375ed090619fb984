"""All that runs inside a worker, or in the template that workers are forked from."""
