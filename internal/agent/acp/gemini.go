package acp

import (
	"cmp"
	"errors"
	"path/filepath"
	"regexp"
	"slices"
	"sync"

	"github.com/joho/godotenv"

	"podium/internal/agent"
)

// GEMINI_CLI_HOME stands in for the home, not for the folder in it.
var geminiProfile = agent.Profile{Variable: "GEMINI_CLI_HOME", Folder: ".", Settings: ".gemini/settings.json", Login: ".gemini/oauth_creds.json"}

var geminiVariables = []string{
	"GEMINI_API_KEY", "GEMINI_API_KEY_AUTH_MECHANISM", "GEMINI_CLI_CUSTOM_HEADERS", "GEMINI_DEFAULT_AUTH_TYPE", "GEMINI_MODEL",
	"GOOGLE_API_KEY", "GOOGLE_CLOUD_LOCATION", "GOOGLE_CLOUD_PROJECT", "GOOGLE_CLOUD_PROJECT_ID", "GOOGLE_GEMINI_BASE_URL",
	"GOOGLE_GENAI_API_VERSION", "GOOGLE_GENAI_USE_GCA", "GOOGLE_GENAI_USE_VERTEXAI", "GOOGLE_VERTEX_BASE_URL",
}

// geminiUnattended trusts the workspace, or GEMINI.md would go unread. It has
// no sub-agents, because Gemini CLI leaves their tokens out of what it states,
// and runs commands without a terminal, which the sandbox would deny.
const geminiUnattended = `{
	"general": {"enableAutoUpdate": false}, "security": {"folderTrust": {"enabled": false}},
	"tools": {"exclude": ["invoke_agent"], "shell": {"enableInteractiveShell": false}}
}`

var geminiReference = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`\$\{?(\w+)`) })

// geminiSettings is what carries over from the person's own.
type geminiSettings struct {
	carried agent.Settings
	// dotEnv holds the login variables of ~/.gemini/.env.
	dotEnv map[string]string
}

func readGeminiSettings(host agent.Host) (geminiSettings, error) {
	own := agent.Settings{}
	err := geminiProfile.ReadSettings(host, own.Parse)
	s := geminiSettings{carried: own.Only("model", "modelConfigs", "privacy")}
	s.carried["security"] = own.Object("security").Only("auth").JSON()
	s.carried["general"] = own.Object("general").Only("maxAttempts", "retryFetchErrors").JSON()
	if home := geminiProfile.HostFolder(host); home != "" {
		err = errors.Join(err, agent.ReadSettings(filepath.Join(home, ".gemini", ".env"), func(data []byte) (err error) {
			if s.dotEnv, err = godotenv.UnmarshalBytes(data); err != nil {
				// The parser's own error quotes the file.
				return errors.New("it is not made of NAME=value lines")
			}
			return nil
		}))
	}
	return s, err
}

func geminiNeeds(host agent.Host) agent.Needs {
	// Start reports settings that cannot be read.
	own, _ := readGeminiSettings(host)
	needs := agent.Needs{
		Env: slices.Clone(geminiVariables), LoginFiles: geminiProfile.LoginFiles(host),
		Secrets: []string{own.dotEnv["GEMINI_API_KEY"], own.dotEnv["GOOGLE_API_KEY"]},
	}
	for _, match := range geminiReference().FindAllSubmatch(own.carried.JSON(), -1) {
		needs.Env = append(needs.Env, string(match[1]))
	}
	return needs
}

func prepareGemini(launch agent.Launch) (setup, error) {
	own, err := readGeminiSettings(launch.Host)
	if err = cmp.Or(err, own.carried.Parse([]byte(geminiUnattended))); err != nil {
		return setup{}, err
	}
	home, err := geminiProfile.Install(launch, own.carried.JSON())
	// It would start itself a second time, only to ask for more memory.
	env := []string{home, "GEMINI_CLI_NO_RELAUNCH=true"}
	for _, name := range geminiVariables {
		if value := own.dotEnv[name]; value != "" && launch.Host.Getenv(name) == "" {
			env = append(env, name+"="+value)
		}
	}
	return setup{env: env, hidesFailures: true}, err
}
