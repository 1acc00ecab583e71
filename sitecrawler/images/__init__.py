"""Validates and compares downloaded images, and stores each distinct one once.

Files that show the same image form a group. The group's file of the highest quality is its best copy, and is stored
in images/. A file with the same pixels as a stored one is dropped. A file that is only similar, such as a thumbnail,
is stored in similar/ until the user prunes it, because that match may be wrong.
"""
