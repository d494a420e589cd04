<!-- A hand of 14 joints: a ball at the root of each digit, then one hinge in the thumb and two in each finger.
     The digits point along z and close towards -y. Nothing collides and no joint has limits, so that any
     rotation is a valid pose. Each servo takes about damping / kp to settle: 0.25 s, or 0.2 s in a hinge. -->
<mujoco model="hand">
  <option timestep="0.01" integrator="implicitfast"/>
  <visual>
    <headlight ambient="0.4 0.4 0.4" diffuse="0.6 0.6 0.6"/>
  </visual>
  <asset>
    <texture type="skybox" builtin="flat" rgb1="1 1 1" rgb2="1 1 1" width="8" height="8"/>
  </asset>
  <default>
    <geom type="capsule" size="0.009" contype="0" conaffinity="0" rgba="0.6 0.7 0.85 1"/>
    <joint axis="1 0 0" damping="0.04" armature="0.0001"/>
    <position kp="0.2"/>
    <default class="root">
      <joint type="ball" damping="0.1"/>
      <position kp="0.4"/>
    </default>
  </default>

  <worldbody>
    <camera name="front" pos="-0.225 -0.265 0.11" xyaxes="0.8 -0.6 0 0.12 0.16 1" fovy="42"/>
    <geom name="palm" type="box" size="0.044 0.01 0.044" rgba="0.5 0.58 0.72 1"/>
    <geom name="wrist" fromto="0 0 -0.075 0 0 -0.05" size="0.022" rgba="0.5 0.58 0.72 1"/>
    <body pos="-0.046 0 -0.02" euler="0 -50 40">
      <joint name="thumb_root" class="root"/>
      <geom fromto="0 0 0 0 0 0.046"/>
      <body pos="0 0 0.046">
        <joint name="thumb_tip"/>
        <geom fromto="0 0 0 0 0 0.034"/>
      </body>
    </body>
    <body pos="-0.033 0 0.048" euler="0 -6 0">
      <joint name="index_root" class="root"/>
      <geom fromto="0 0 0 0 0 0.045"/>
      <body pos="0 0 0.045">
        <joint name="index_middle"/>
        <geom fromto="0 0 0 0 0 0.026"/>
        <body pos="0 0 0.026">
          <joint name="index_tip"/>
          <geom fromto="0 0 0 0 0 0.02"/>
        </body>
      </body>
    </body>
    <body pos="-0.011 0 0.052" euler="0 0 0">
      <joint name="middle_root" class="root"/>
      <geom fromto="0 0 0 0 0 0.049"/>
      <body pos="0 0 0.049">
        <joint name="middle_middle"/>
        <geom fromto="0 0 0 0 0 0.03"/>
        <body pos="0 0 0.03">
          <joint name="middle_tip"/>
          <geom fromto="0 0 0 0 0 0.021"/>
        </body>
      </body>
    </body>
    <body pos="0.011 0 0.049" euler="0 5 0">
      <joint name="ring_root" class="root"/>
      <geom fromto="0 0 0 0 0 0.045"/>
      <body pos="0 0 0.045">
        <joint name="ring_middle"/>
        <geom fromto="0 0 0 0 0 0.028"/>
        <body pos="0 0 0.028">
          <joint name="ring_tip"/>
          <geom fromto="0 0 0 0 0 0.02"/>
        </body>
      </body>
    </body>
    <body pos="0.033 0 0.042" euler="0 12 0">
      <joint name="little_root" class="root"/>
      <geom fromto="0 0 0 0 0 0.036"/>
      <body pos="0 0 0.036">
        <joint name="little_middle"/>
        <geom fromto="0 0 0 0 0 0.021"/>
        <body pos="0 0 0.021">
          <joint name="little_tip"/>
          <geom fromto="0 0 0 0 0 0.018"/>
        </body>
      </body>
    </body>
  </worldbody>

  <actuator>
    <position class="root" joint="thumb_root" gear="1 0 0"/>
    <position class="root" joint="thumb_root" gear="0 1 0"/>
    <position class="root" joint="thumb_root" gear="0 0 1"/>
    <position joint="thumb_tip"/>
    <position class="root" joint="index_root" gear="1 0 0"/>
    <position class="root" joint="index_root" gear="0 1 0"/>
    <position class="root" joint="index_root" gear="0 0 1"/>
    <position joint="index_middle"/>
    <position joint="index_tip"/>
    <position class="root" joint="middle_root" gear="1 0 0"/>
    <position class="root" joint="middle_root" gear="0 1 0"/>
    <position class="root" joint="middle_root" gear="0 0 1"/>
    <position joint="middle_middle"/>
    <position joint="middle_tip"/>
    <position class="root" joint="ring_root" gear="1 0 0"/>
    <position class="root" joint="ring_root" gear="0 1 0"/>
    <position class="root" joint="ring_root" gear="0 0 1"/>
    <position joint="ring_middle"/>
    <position joint="ring_tip"/>
    <position class="root" joint="little_root" gear="1 0 0"/>
    <position class="root" joint="little_root" gear="0 1 0"/>
    <position class="root" joint="little_root" gear="0 0 1"/>
    <position joint="little_middle"/>
    <position joint="little_tip"/>
  </actuator>
</mujoco>
