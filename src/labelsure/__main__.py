from labelsure.cli import main

main()
