from likecase.cli.commands import main

main()
