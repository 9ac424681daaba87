<?xml version="1.0"?>
<!-- One desktop with a task bar. It has no clock, so that a screen at rest does not change. -->
<JWM>
  <Tray x="0" y="-1" height="28" autohide="off"><TaskList maxwidth="256"/></Tray>
  <Desktops width="1" height="1"><Background type="solid">#3b4f63</Background></Desktops>
  <Group><Option>centered</Option></Group>
  <WindowStyle><Font>Sans-10</Font><Width>4</Width><Corner>0</Corner></WindowStyle>
  <TrayStyle><Font>Sans-10</Font></TrayStyle>
  <PopupStyle enabled="false"/>
  <FocusModel>click</FocusModel>
  <DoubleClickSpeed>400</DoubleClickSpeed>
  <MoveMode coordinates="off">opaque</MoveMode>
  <ResizeMode coordinates="off">opaque</ResizeMode>
  <Key mask="A" key="Tab">nextstacked</Key>
  <Key mask="A" key="F4">close</Key>
  <Key mask="A" key="F10">maximize</Key>
  <Mouse context="title" button="1">move</Mouse>
  <Mouse context="title" button="11">maximize</Mouse>
  <Mouse context="border" button="1">resize</Mouse>
  <Mouse context="close" button="-1">close</Mouse>
  <Mouse context="maximize" button="-1">maximize</Mouse>
  <Mouse context="minimize" button="-1">minimize</Mouse>
</JWM>
