from resources import declare

declare(level="info")
