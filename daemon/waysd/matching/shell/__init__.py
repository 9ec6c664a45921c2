"""What a shell call runs and changes, as opposed to what it merely mentions.

`programs.read` gives the commands in order, each with the operator before it. `folders.located`
adds the folder that each runs in, and `changed_files.changes` the files that each changes.
"""
