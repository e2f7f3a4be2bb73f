"""What is known of the jobs, kept up to date from changes, so that a pass costs what changed and not what is queued.

It is only ever derived from the snapshot. Whatever a pass decided for a job is read again from the next snapshot, so
a write that was lost leaves nothing behind here.
"""
