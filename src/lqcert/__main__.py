from lqcert.cli.main import main

main()
