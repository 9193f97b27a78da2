from banach.cli.app import main

main()
