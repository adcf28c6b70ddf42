expect "HELLO, WORLD" upper "Hello, world"
