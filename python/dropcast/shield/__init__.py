"""Runs a trial of the user's job so that their files are as before afterwards.

A job saves checkpoints and logs wherever it likes, from any language and any child process. So the
shield works at the kernel's level, in one of two ways:

- `overlay` gives the trial its own view of the file systems, and the real files never change. That
  needs the right to mount, which most containers and ordinary users lack.
- Elsewhere, `tracer` stops the trial before each change, and `journal` sets the original aside and
  puts it back afterwards.

Either way the trial is the child of a `keeper` process, which cleans up even if this one is killed.
"""
