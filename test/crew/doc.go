// Package crew takes issues through the built binary with the real OMX and OMC,
// and their real workers, against the scripted model. Its tests need the build
// tag slow, and install what they run with the Makefile here.
package crew
