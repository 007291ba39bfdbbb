from listening.cli import main

main()
