from forge_assets.cli import main

main()
