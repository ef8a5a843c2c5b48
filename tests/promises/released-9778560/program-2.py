from resources import declare

declare(level="debug")
