package statefulapp

import (
	"crypto/sha256"
	"fmt"
	"path"
	"regexp"
	"strings"

	"github.com/pulumi/pulumi/sdk/v3/go/pulumi"
	corev1 "k8s.io/api/core/v1"

	"github.com/pulumistateful/pulumi-stateful/internal/kube"
)

const (
	filesVolume       = "files"
	secretFilesVolume = "secret-files"

	filesSuffix       = "-files"
	secretFilesSuffix = "-secret-files"
	secretEnvSuffix   = "-env"
	checksumKeySuffix = "-checksum-key"

	checksumAnnotation = "pulumi-stateful/content"
)

var notInKey = regexp.MustCompile(`[^-._a-zA-Z0-9]`)

// fileKey is readable, and differs for any two paths.
func fileKey(file string) string {
	sum, base := sha256.Sum256([]byte(file)), notInKey.ReplaceAllString(path.Base(file), "_")
	return fmt.Sprintf("%x-%.200s", sum[:4], base)
}

// mountFiles lays each volume out like the root directory, and mounts the files one by one.
func (b *blueprint) mountFiles() {
	main := &b.pod.Spec.Containers[0]
	mount := func(volume string, files map[string]pulumi.StringInput) (items []corev1.KeyToPath) {
		for _, file := range sortedKeys(files) {
			item := corev1.KeyToPath{Key: fileKey(file), Path: strings.TrimPrefix(file, "/")}
			if text, _ := kube.Known(files[file]); strings.HasPrefix(text, "#!") {
				item.Mode = new(int32(0o755))
			}
			items = append(items, item)
			main.VolumeMounts = append(main.VolumeMounts, corev1.VolumeMount{Name: volume, MountPath: file, SubPath: item.Path, ReadOnly: true})
		}
		return items
	}
	if items := mount(filesVolume, b.Files); items != nil {
		b.pod.Spec.Volumes = append(b.pod.Spec.Volumes, corev1.Volume{Name: filesVolume, VolumeSource: corev1.VolumeSource{
			ConfigMap: &corev1.ConfigMapVolumeSource{LocalObjectReference: corev1.LocalObjectReference{Name: b.Name + filesSuffix}, Items: items},
		}})
	}
	if items := mount(secretFilesVolume, b.SecretFiles); items != nil {
		b.pod.Spec.Volumes = append(b.pod.Spec.Volumes, corev1.Volume{Name: secretFilesVolume, VolumeSource: corev1.VolumeSource{
			Secret: &corev1.SecretVolumeSource{SecretName: b.Name + secretFilesSuffix, Items: items},
		}})
	}
}

// ownSecretEnv returns the secret variables whose values are given, not found in a Secret.
func (b *blueprint) ownSecretEnv() map[string]pulumi.StringInput {
	values := map[string]pulumi.StringInput{}
	for name, value := range b.SecretEnv {
		if value.Value != nil {
			values[name] = value.Value
		}
	}
	return values
}

func (b *blueprint) hasSecrets() bool { return len(b.SecretFiles)+len(b.ownSecretEnv()) > 0 }

// registerContent registers the files and secrets, and puts their checksum on the pod so that a
// change rolls it. A random key goes into the checksum, so it cannot confirm a guess at a secret.
func (b *blueprint) registerContent(r *kube.Registrar, name string) (registered []*kube.Resource) {
	refs := func(values map[string]pulumi.StringInput) map[string]string {
		found := map[string]string{}
		for key, value := range values {
			found[key] = b.inputs.Ref(value)
		}
		return found
	}
	files, secretFiles, env := byFileKey(b.Files), byFileKey(b.SecretFiles), b.ownSecretEnv()
	content := struct {
		Files, SecretFiles, Env map[string]string
		Key                     string
	}{Files: refs(files), SecretFiles: refs(secretFiles), Env: refs(env)}

	if len(files) > 0 {
		registered = append(registered, r.Add(name+filesSuffix, kube.ConfigMap(b.meta(b.Name+filesSuffix), content.Files), kube.Transient()))
	}
	if len(secretFiles) > 0 {
		registered = append(registered, r.Secret(name+secretFilesSuffix, b.meta(b.Name+secretFilesSuffix), secretFiles))
	}
	if len(env) > 0 {
		registered = append(registered, r.Secret(name+secretEnvSuffix, b.meta(b.Name+secretEnvSuffix), env))
	}
	if b.hasSecrets() {
		key := r.SecretOnce(name+checksumKeySuffix, b.meta(b.Name+checksumKeySuffix), pulumi.StringMap{"key": kube.Password()}, kube.Transient())
		content.Key = b.inputs.Ref(key.Value("key"))
	}
	if len(registered) > 0 {
		kube.Annotate(&b.pod, checksumAnnotation, b.inputs.Ref(b.inputs.Checksum(&content)))
	}
	return registered
}

func byFileKey(files map[string]pulumi.StringInput) map[string]pulumi.StringInput {
	keyed := map[string]pulumi.StringInput{}
	for file, content := range files {
		keyed[fileKey(file)] = content
	}
	return keyed
}
