import sys

print("#define", sys.argv[1], input())
