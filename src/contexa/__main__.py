from contexa._cli import main

main()
