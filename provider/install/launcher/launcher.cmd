@echo off
rem Starts the Kubernetes provider that archives.txt pins, and fetches it first if this machine does not have it yet.
rem Pulumi reads the provider's port from stdout, so nothing else is printed there.
rem `pulumi-resource-kubernetes init` wrote this file, and replaces it when it is run again.
setlocal EnableExtensions DisableDelayedExpansion
rem Each command has a line of its own, so that the file can be tried under Wine, which cannot chain them.
rem The provider inherits these variables, so their names have a prefix.
set "_pk_name=pulumi-resource-kubernetes.exe"
set "_pk_pins=%~dp0archives.txt"
set "_pk_tools=%SystemRoot%\System32"
set "_pk_platform=windows-amd64"
if /i "%PROCESSOR_ARCHITECTURE%"=="ARM64" set "_pk_platform=windows-arm64"
set "_pk_stage="
set "_pk_url="

set "_pk_problem=%_pk_pins% is missing."
if not exist "%_pk_pins%" goto fail
for /f "usebackq eol=# tokens=1-3" %%a in ("%_pk_pins%") do if "%%a"=="%_pk_platform%" set "_pk_checksum=%%b"
for /f "usebackq eol=# tokens=1-3" %%a in ("%_pk_pins%") do if "%%a"=="%_pk_platform%" set "_pk_url=%%c"
set "_pk_problem=%_pk_pins% names no archive for %_pk_platform%."
if not defined _pk_url goto fail

set "_pk_cache=%USERPROFILE%\.pulumi\kubernetes-provider"
if defined PULUMI_HOME set "_pk_cache=%PULUMI_HOME%\kubernetes-provider"
set "_pk_provider=%_pk_cache%\%_pk_checksum%\%_pk_name%"
if exist "%_pk_provider%" goto start

rem Each launcher works in a folder of its own, and one rename makes the result visible. So several can run at once.
rem Launchers that start in the same second draw the same numbers, but only one of them can make each folder.
mkdir "%_pk_cache%" 2>nul
set "_pk_problem=cannot write to %_pk_cache%."
set _pk_tries=0
:stage
set /a _pk_tries+=1 >nul
if %_pk_tries% gtr 100 goto fail
set "_pk_try=download.%RANDOM%%RANDOM%"
mkdir "%_pk_cache%\%_pk_try%" 2>nul
if %ERRORLEVEL% neq 0 goto stage
set "_pk_stage=%_pk_cache%\%_pk_try%"

set "_pk_problem=cannot download %_pk_url%."
"%_pk_tools%\curl.exe" --fail --silent --show-error --location --globoff --netrc-optional --retry 3 --connect-timeout 30 --speed-limit 1 --speed-time 60 --output "%_pk_stage%\archive" --url "%_pk_url%" <nul 1>&2
if %ERRORLEVEL% neq 0 goto fail

"%_pk_tools%\certutil.exe" -hashfile "%_pk_stage%\archive" SHA256 >"%_pk_stage%\digest"
set "_pk_actual="
for /f "usebackq skip=1 delims=" %%a in ("%_pk_stage%\digest") do if not defined _pk_actual set "_pk_actual=%%a"
set "_pk_problem=certutil cannot tell the checksum of %_pk_url%."
if not defined _pk_actual goto fail
set "_pk_actual=%_pk_actual: =%"
set "_pk_problem=%_pk_url% has the checksum %_pk_actual%, but %_pk_pins% pins %_pk_checksum%."
if /i not "%_pk_actual%"=="%_pk_checksum%" goto fail

set "_pk_problem=cannot unpack %_pk_url%."
"%_pk_tools%\tar.exe" -xzf "%_pk_stage%\archive" -C "%_pk_stage%" <nul 1>&2
if %ERRORLEVEL% neq 0 goto fail
set "_pk_problem=%_pk_url% holds no executable named %_pk_name%."
if not exist "%_pk_stage%\%_pk_name%" goto fail
del "%_pk_stage%\archive" "%_pk_stage%\digest"

rem A virus scanner may hold the new files for a moment. The ping is a pause of one second.
set "_pk_problem=cannot make %_pk_cache%\%_pk_checksum%. If that folder exists, remove it, and try again."
set _pk_tries=0
:rename
ren "%_pk_stage%" "%_pk_checksum%" 2>nul
if %ERRORLEVEL% equ 0 goto start
if exist "%_pk_provider%" goto discard
set /a _pk_tries+=1 >nul
if %_pk_tries% gtr 10 goto fail
"%_pk_tools%\ping.exe" -n 2 127.0.0.1 >nul
goto rename

:discard
rmdir /s /q "%_pk_stage%" 2>nul

:start
"%_pk_provider%" %*
exit /b %ERRORLEVEL%

:fail
if defined _pk_stage rmdir /s /q "%_pk_stage%" 2>nul
setlocal EnableDelayedExpansion
>&2 echo error: the Kubernetes provider cannot start: !_pk_problem!
exit /b 1
